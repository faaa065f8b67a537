scrape_configs:
  - job_name: etcd
    scrape_interval: 3s
    static_configs:
      - targets: ['127.0.0.1:2379']
