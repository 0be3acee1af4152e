# Prometheus runs as nobody, who could not read a mounted checkout that has a strict umask.
FROM prom/prometheus:v3.5.0
COPY --chown=65534:65534 prometheus.yml alerts.yml /etc/prometheus/
