models:
  - name: sales
    description: One row for each sale.
    data_tests:
      - wap_anomaly:
          name: sales_volume_is_usual
          arguments:
            metric: rows_added
            min_history: 2
    columns:
      - name: sale_id
        data_tests: [unique, not_null]
      - name: price
        data_tests:
          - not_null:
              config:
                # With --vars '{quarantine: true}', sales without a price are set aside, and the rest goes on.
                meta: "{{ {'quarantine': {'max_fraction': 0.15}} | as_native if var('quarantine', false) else {} | as_native }}"
      - name: product_id
        data_tests:
          - relationships:
              arguments:
                to: ref('products')
                field: product_id
  - name: daily_revenue
    description: Revenue by day and category.
    columns:
      - name: category
        data_tests:
          - accepted_values:
              arguments:
                values: [coffee, tea, bakery]
  - name: store_ranking
    description: Stores by revenue.
    columns:
      - name: store
        data_tests: [unique]

exposures:
  - name: sales_dashboard
    type: dashboard
    owner:
      name: The sales team
    depends_on: [ref('daily_revenue'), ref('store_ranking')]
