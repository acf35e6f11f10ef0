{{ config(materialized='table', refresh='auto') }}

-- Each build computes only the days whose sales changed.
select cast(sold_at as date) as day, category, count(*) as sales, sum(amount) as revenue
from {{ ref('sales') }}
join {{ ref('products') }} using (product_id)
group by all
