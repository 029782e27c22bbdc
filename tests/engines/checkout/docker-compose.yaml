# A node of the shape of Usernetes' own, from an image that tests/engines makes.
services:
  node:
    image: localhost/test-node:1
    hostname: ${NODE_NAME}
    privileged: true
    restart: always
    working_dir: /usernetes
    ports: ["10250:10250"]
    sysctls: [net.ipv4.ip_forward=1]
    environment: {KUBECONFIG: /usernetes/pki/admin.kubeconfig}
    volumes:
      - .:/usernetes:ro
      - /boot:/boot:ro
      - /lib/modules:/lib/modules:ro
      - node-var:/var
      - node-opt:/opt
      - node-etc:/etc
      - {type: tmpfs, target: /run}
      - {type: tmpfs, target: /tmp}
volumes: {node-var: {}, node-opt: {}, node-etc: {}}
