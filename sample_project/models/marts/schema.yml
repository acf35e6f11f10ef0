models:
  - name: sales
    description: One row for each sale.
    columns:
      - name: sale_id
        data_tests: [unique, not_null]
      - name: price
        data_tests: [not_null]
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
