models:
  - name: visits
    config:
      elementary: {timestamp_column: seen_at}
    data_tests:
      - elementary.volume_anomalies
      - elementary.freshness_anomalies
      - elementary.schema_changes
      - elementary.dimension_anomalies: {arguments: {dimensions: [channel]}}
    columns:
      - name: id
        data_tests:
          - unique
          - elementary.column_anomalies: {arguments: {column_anomalies: [null_count]}}
