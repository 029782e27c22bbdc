services:
  node:
    build: .
    hostname: ${NODE_NAME}
    privileged: true
    restart: always
    working_dir: /usernetes
    networks: {default: {ipv4_address: "${NODE_IP}"}}
    sysctls: [net.ipv4.ip_forward=1]
    environment: {KUBECONFIG: /etc/kubernetes/admin.conf, HOST_IP: "${HOST_IP}", CNI: "${CNI:-flannel}"}
    ports: ["${PORT_ETCD}:${PORT_ETCD}", "${PORT_KUBE_APISERVER}:${PORT_KUBE_APISERVER}", "${PORT_KUBELET}:${PORT_KUBELET}",
      "${PORT_FLANNEL}:${PORT_FLANNEL}/udp"]
    volumes: [".:/usernetes:ro", "/boot:/boot:ro", "/lib/modules:/lib/modules:ro", "node-etc:/etc", "node-opt:/opt", "node-var:/var",
      {type: tmpfs, target: /run}, {type: tmpfs, target: /tmp}]
networks: {default: {ipam: {config: [{subnet: "${NODE_SUBNET}"}]}}}
volumes: {node-etc: {}, node-opt: {}, node-var: {}}
