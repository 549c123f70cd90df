# A server with Prometheus and Grafana. First: deploy/make-secrets.sh deploy/secrets
# Every port is published on loopback, unless POINTSERVE_PUBLISH names another address for the server.
name: pointserve

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  pointserve:
    <<: *confined
    image: pointserve
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/container/Dockerfile
    # The image adds --device cuda.
    command:
      - --listen=0.0.0.0:50151
      - --metrics=0.0.0.0:9464
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      - --token-file=/run/secrets/tokens
      - --admin-token-file=/run/secrets/admin-tokens
      - --models=/models
      - --maps=/maps
      - --log-format=json
    secrets: [tls.crt, tls.key, tokens, admin-tokens]
    volumes:
      - ./models:/models:ro
      - ./maps:/maps:ro
    ports: ["${POINTSERVE_PUBLISH:-127.0.0.1}:50151:50151"]
    stop_grace_period: 30s
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pointserve.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana-password]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/pointserve.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/pointserve.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/pointserve.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  tokens: {file: secrets/tokens}
  admin-tokens: {file: secrets/admin-tokens}
  grafana-password: {file: secrets/grafana-password}

volumes:
  prometheus:
  grafana:
