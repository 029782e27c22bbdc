apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  bindPort: ${PORT_KUBE_APISERVER}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
controlPlaneEndpoint: ${NODE_NAME}:${PORT_KUBE_APISERVER}
networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/16}
apiServer:
  certSANs: [127.0.0.1, "${HOST_IP}"]
  extraArgs: [{name: advertise-address, value: "${HOST_IP}"}, {name: kubelet-preferred-address-types, value: ExternalIP}]
controllerManager: {extraArgs: [{name: cloud-provider, value: external}]}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
port: ${PORT_KUBELET}
---
# Only real root may tune connection tracking.
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0, tcpCloseWaitTimeout: 0s, tcpEstablishedTimeout: 0s}
