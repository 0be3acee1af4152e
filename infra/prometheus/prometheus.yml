global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: orders
    static_configs: [{ targets: ['orders:3000'] }]
  - job_name: billing
    static_configs: [{ targets: ['billing:3000'] }]
  - job_name: provider
    static_configs: [{ targets: ['provider:3000'] }]
