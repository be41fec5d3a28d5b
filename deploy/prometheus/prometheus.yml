global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: oddwire
    # Compose answers a service's name with one address per replica.
    dns_sd_configs:
      - names: [detector]
        type: A
        port: 9464
        refresh_interval: 5s
