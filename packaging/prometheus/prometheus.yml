# What to add to Prometheus's own settings. The rules know a site by its job, whose name starts with "dimmer".
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: dimmer
    # An alarm may last as little as five seconds.
    scrape_interval: 5s
    static_configs:
      # Every daemon of the site, standbys included.
      - targets: ["127.0.0.1:8470"]
    # Beyond loopback it needs TLS, and a token with the read role.
    # scheme: https
    # tls_config: {ca_file: /etc/dimmer/tls.pem}
    # authorization: {credentials_file: /etc/prometheus/dimmer.token}
