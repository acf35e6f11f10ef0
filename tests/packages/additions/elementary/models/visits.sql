-- Elementary's project has no anomaly tests: its pytest suite writes them as it goes.
{{ config(materialized='table', file_format='iceberg') }}
select id, if(id % 2 = 0, 'web', 'app') as channel, timestamp(date_sub(current_date(), int(id / 4) + 1)) as seen_at
from range(80)
