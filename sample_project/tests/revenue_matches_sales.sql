select *
from (select sum(revenue) as reported from {{ ref('daily_revenue') }})
cross join (select sum(amount) as sold from {{ ref('sales') }})
where reported != sold
