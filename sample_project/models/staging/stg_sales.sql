{{ config(materialized='view') }}

select sale_id, sold_at, lower(trim(store)) as store, product_id, quantity, price
from {{ ref('raw_sales') }}
