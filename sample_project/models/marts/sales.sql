{{ config(materialized='incremental', unique_key='sale_id', partition_by='days(sold_at)') }}

-- The seed holds one day's delivery, and each run merges it in.
select sale_id, sold_at, store, product_id, quantity, price, quantity * price as amount
from {{ ref('stg_sales') }}
