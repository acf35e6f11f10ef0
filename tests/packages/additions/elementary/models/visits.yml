models:
  - name: visits
    config:
      elementary: {timestamp_column: seen_at}
    data_tests:
      - elementary.volume_anomalies
      - elementary.schema_changes
    columns:
      - name: id
        data_tests: [unique]
