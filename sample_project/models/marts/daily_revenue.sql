{{ config(materialized='table') }}

select cast(sold_at as date) as day, category, count(*) as sales, sum(amount) as revenue
from {{ ref('sales') }}
join {{ ref('products') }} using (product_id)
group by all
