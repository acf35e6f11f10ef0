-- Elementary's project has no data tests: its pytest suite writes them as it goes. These try each kind.
{{ config(materialized='table', file_format='iceberg') }}
select id, if(id % 2 = 0, 'web', 'app') as channel, timestamp(date_sub(current_date(), int(id / 4) + 1)) as seen_at
from range(80)
