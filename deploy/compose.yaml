# docker compose -f deploy/compose.yaml up --build --wait
name: physdiff

x-confined: &confined
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  init: true
  restart: unless-stopped
  stop_grace_period: 130s
  networks: [workers]
  depends_on:
    credentials: {condition: service_completed_successfully}

services:
  credentials:
    <<: *confined
    build: {context: .., dockerfile: deploy/Dockerfile, target: orchestrator}
    entrypoint: [/opt/credentials.sh, /credentials]
    healthcheck: {disable: true}
    network_mode: none
    volumes:
      - authority:/credentials
      - orchestrator:/credentials/orchestrator
      - diffusion:/credentials/diffusion
      - physics:/credentials/physics

  orchestrator:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: orchestrator}
    command:
      - --tls-cert=/credentials/orchestrator/tls.crt
      - --tls-key=/credentials/orchestrator/tls.key
      - --token-file=/credentials/orchestrator/tokens
      - --diffusion=dns:///diffusion:50052
      - --physics=dns:///physics:50053
      - --worker-ca=/credentials/orchestrator/ca.crt
      - --worker-cert=/credentials/orchestrator/tls.crt
      - --worker-key=/credentials/orchestrator/tls.key
      - --drain-seconds=120
    volumes: ["orchestrator:/credentials/orchestrator:ro"]
    networks: [default, workers]
    ports: ["127.0.0.1:50051:50051"]
    depends_on:  # so it also stops first, and drains while the workers still answer
      diffusion: {condition: service_healthy}
      physics: {condition: service_healthy}

  diffusion:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: diffusion}
    command:
      - --tls-cert=/credentials/diffusion/tls.crt
      - --tls-key=/credentials/diffusion/tls.key
      - --client-ca=/credentials/diffusion/ca.crt
    volumes: ["diffusion:/credentials/diffusion:ro"]

  physics:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile, target: physics}
    command:
      - --tls-cert=/credentials/physics/tls.crt
      - --tls-key=/credentials/physics/tls.key
      - --client-ca=/credentials/physics/ca.crt
    volumes: ["physics:/credentials/physics:ro"]

networks:
  workers: {internal: true}

volumes:
  authority:
  orchestrator:
  diffusion:
  physics:
