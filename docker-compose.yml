# Put DOMAIN and POSTGRES_PASSWORD in .env, then: docker compose up --detach && docker compose logs web
name: crowdgold

x-checks: &checks
  interval: 30s
  timeout: 20s
  start_period: 2m
  start_interval: 3s

x-crowdgold: &crowdgold
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  environment:
    CROWDGOLD_HOME: /data
    CROWDGOLD_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env, such as label.example.org}
    CROWDGOLD_OTHER_HOSTS: web  # for Prometheus on this network
    CROWDGOLD_MAIL_URL: ${CROWDGOLD_MAIL_URL:-}
    CROWDGOLD_MAIL_FROM: ${CROWDGOLD_MAIL_FROM:-}
    CROWDGOLD_METRICS_TOKEN: ${CROWDGOLD_METRICS_TOKEN:-}
    DATABASE_URL: postgresql://crowdgold@postgres:5432/crowdgold
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env, such as the output of openssl rand -hex 24}
    REDIS_URL: redis://redis:6379/0
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  # Each of Crowdgold's commands migrates the database when it starts, one at a time.
  web:
    <<: *crowdgold
    command: [crowdgold, serve, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]

  worker:
    <<: *crowdgold
    command: [crowdgold, worker, --lane, quick]
    healthcheck:
      <<: *checks
      test: [CMD, crowdgold, health, quick]

  slow-worker:
    <<: *crowdgold
    command: [crowdgold, worker, --lane, slow]
    healthcheck:
      <<: *checks
      test: [CMD, crowdgold, health, slow]

  scheduler:
    <<: *crowdgold
    command: [crowdgold, scheduler]
    healthcheck:
      <<: *checks
      test: [CMD, crowdgold, health, scheduler]

  # Gets and renews the certificate by itself.
  proxy:
    image: caddy:2
    restart: unless-stopped
    configs: [{source: caddyfile, target: /etc/caddy/Caddyfile}]
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, "443"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: crowdgold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crowdgold]

  # Holds nothing that matters, so it keeps nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, ping]

configs:
  # Addresses stay out of the error log, since a link's secret is in its address.
  caddyfile:
    content: |
      {
        log {
          format filter {
            request>uri delete
            request>headers delete
          }
        }
        servers {
          timeouts {
            read_header 15s
            read_body 30m
          }
        }
      }
      ${DOMAIN} {
        reverse_proxy web:8000 {
          request_buffers 17MiB
          response_buffers 4MiB
        }
      }

# On an IPv4-only network Docker relays IPv6 visitors from its own address, and all would share one throttle.
networks:
  default:
    enable_ipv6: ${IPV6:-true}

volumes:
  data:
  database:
  certificates:
