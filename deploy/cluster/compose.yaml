# Two daemons on one PostgreSQL. docs/cluster.md says how to make the secrets and the first token.
name: earwitness-cluster

x-daemon: &daemon
  image: earwitness
  build:
    context: ../..
    dockerfile: deploy/package/container/Containerfile
  # The password stays out of the command line, and out of `docker inspect`.
  entrypoint: [sh, -c, 'PGPASSWORD=$$(cat /run/secrets/password) exec earwitnessd "$$@"', earwitnessd]
  environment:
    EARWITNESSD_PROFILE: server
    EARWITNESSD_STORE: postgresql://earwitness@postgres/earwitness
    EARWITNESSD_KEY_FILE: /run/secrets/store.key
    EARWITNESSD_LISTEN: 0.0.0.0:7373
    EARWITNESSD_HTTP_LISTEN: 0.0.0.0:7380
    EARWITNESSD_TLS_CERT: /run/secrets/tls.crt
    EARWITNESSD_TLS_KEY: /run/secrets/tls.key
  secrets: [password, store.key, tls.crt, tls.key]
  depends_on:
    postgres:
      condition: service_healthy
  healthcheck:
    test:
      - CMD
      - python3
      - -c
      - >-
        import ssl, urllib.request;
        urllib.request.urlopen("https://localhost:7380/readyz",
        context=ssl.create_default_context(cafile="/run/secrets/tls.crt"))
    interval: 5s
    start_period: 1m
  networks:
    database:
    default:
      # One name for both daemons, for the containers on this network.
      aliases: [earwitness]
  restart: unless-stopped
  stop_grace_period: 20s
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:18.6
    environment:
      POSTGRES_USER: earwitness
      POSTGRES_PASSWORD_FILE: /run/secrets/password
    secrets: [password]
    healthcheck:
      # Over TCP, which the server that makes the database does not listen on.
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1, --username, earwitness]
      interval: 2s
      start_period: 1m
    networks: [database]
    restart: unless-stopped
    volumes:
      - data:/var/lib/postgresql

  daemon-1:
    <<: *daemon
    ports: ["127.0.0.1:7373:7373", "127.0.0.1:7380:7380"]

  daemon-2:
    <<: *daemon
    ports: ["127.0.0.1:7473:7373", "127.0.0.1:7480:7380"]

networks:
  database:
    internal: true

secrets:
  password:
    file: ${EARWITNESS_SECRETS:?name the folder of secrets}/password
  store.key:
    file: ${EARWITNESS_SECRETS}/store.key
  tls.crt:
    file: ${EARWITNESS_SECRETS}/tls.crt
  tls.key:
    file: ${EARWITNESS_SECRETS}/tls.key

volumes:
  data:
