# The daemon, with no network at all, and the Home Assistant bridge, joined by a Unix socket.
#   TZ=Europe/Paris docker compose -f deploy/package/container/compose.yaml up -d
name: earwitness

x-common: &common
  build:
    context: ../../..
    dockerfile: deploy/package/container/Containerfile
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    TZ: ${TZ:-UTC}

services:
  daemon:
    <<: *common
    network_mode: none
    stop_grace_period: 20s
    volumes:
      - data:/data
      - socket:/run/earwitness
    healthcheck:
      test: [CMD, earwitness, status]

  wyoming:
    <<: *common
    # A connection from the host arrives from the network's gateway.
    command: earwitness-wyoming --listen 0.0.0.0:10373 --allow ${WYOMING_ALLOW:-172.31.73.1}
    ports:
      - ${WYOMING_BIND:-127.0.0.1}:10373:10373
    volumes:
      - socket:/run/earwitness

networks:
  default:
    ipam:
      config:
        - subnet: 172.31.73.0/24
          gateway: 172.31.73.1

volumes:
  data:
  socket:
