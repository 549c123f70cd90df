global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  # The rules and the dashboard find the servers by this job's name.
  - job_name: pointserve
    static_configs:
      - targets: ["pointserve:9464"]
