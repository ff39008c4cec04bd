# Needs two secrets, in the environment or in .env:
#   printf 'KRIGED_API_KEYS=%s\nPOSTGRES_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
x-kriged: &kriged
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    DATABASE_URL: postgres://kriged:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/kriged
    KRIGED_API_KEYS: ${KRIGED_API_KEYS:?set KRIGED_API_KEYS}

services:
  kriged:
    <<: *kriged
    ports:
      - 127.0.0.1:8080:8080

  # For more: docker compose up --scale worker=2
  worker:
    <<: *kriged
    command: [--role, worker]
    scale: 0

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: kriged
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, kriged]
      interval: 2s
      retries: 30

volumes:
  postgres:
