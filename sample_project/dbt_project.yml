name: sales
profile: sales

flags:
  send_anonymous_usage_stats: false

seeds:
  sales:
    raw_sales:
      +column_types:
        price: decimal(10,2)
    products:
      +column_types:
        list_price: decimal(10,2)
