# One host, with TLS. Put EMMA_DOMAIN and POSTGRES_PASSWORD in .env: see docs/operations.md.
name: emma

x-emma: &emma
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    EMMA_URL: https://${EMMA_DOMAIN:?Set EMMA_DOMAIN in .env}
    DATABASE_URL: postgres://emma:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/emma
    REDIS_URL: redis://redis
  volumes:
    - data:/data
  networks: [back]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *emma
    command: up --host 0.0.0.0 --processes 2
    networks: [front, back]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 60s

  worker:
    <<: *emma
    command: worker
    deploy: {replicas: 2}

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      EMMA_DOMAIN: ${EMMA_DOMAIN}
    ports: ["80:80", "443:443"]
    networks: [front]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: emma
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    networks: [back]
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, emma]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that must last
    networks: [back]

networks:
  front:
  back:

volumes:
  data:
  database:
  certificates:
