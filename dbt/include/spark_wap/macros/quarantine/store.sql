{#-
  A quarantined row goes when a later batch reads it again, or replaces what it would have been.
  So it is held once, and a replay cannot bring back an older value.
-#}
{% macro _wap_write_quarantine(plan, strategy, query, sifted, failing) %}
  {% set rejected = make_temp_relation(plan.relation, '__dbt_rejected') %}
  {% set rows %}
    select *, {{ adapter.wap.literal(invocation_id) }} as dbt_invocation_id, current_timestamp() as dbt_quarantined_at
      {%- if plan.replaces_groups %}, {{ _wap_outdated_group_sql(plan, sifted) if strategy else "''" }} as dbt_replaces{% endif %}
    from {{ sifted }} where size(dbt_failed_tests) > 0
  {% endset %}
  {% call statement('stage_rejected') %}{{ create_temporary_view(rejected, rows) }}{% endcall %}
  {% set held = adapter.wap.quarantine.rows_in(plan.quarantine) %}
  {% if strategy is none or held is none %}
    {% call statement('quarantine') %}create or replace table {{ plan.quarantine }} using iceberg as select * from {{ rejected }}{% endcall %}
    {{ return(none) }}
  {% endif %}

  {% set overwrites = strategy == 'insert_overwrite' or strategy == 'microbatch' and not model.batch %}
  {% if held and overwrites %}
    {% set zone = adapter.wap.zones.current() %}
    {% do _wap_check_cut(plan.quarantine, adapter.wap.zones.cut(plan.relation, zone), sifted, zone) %}
  {% endif %}
  {% set identity = adapter.wap.quarantine.identity(plan, sifted, query, invocation_id, run_started_at)
    if held and strategy not in ('insert_overwrite', 'microbatch') %}
  {% do _wap_change_columns(plan.quarantine, adapter.wap.tables.column_changes('append_new_columns', plan.quarantine, rejected)) %}
  {% if not held and not failing %}{{ return(none) }}{% endif %}

  {% set columns = adapter.get_columns_in_relation(plan.quarantine) | map(attribute='quoted') | join(', ') %}
  {% set staying %}
    (select * from {{ plan.quarantine }} where not {{ _wap_replaced_sql(plan, strategy, sifted) }})
  {% endset %}
  {% call statement('quarantine') %}
    insert overwrite {{ plan.quarantine }}
    select {{ columns }} from {{ _wap_not_read_again_sql(plan, staying, sifted, identity) if identity else staying }}
    union all
    select {{ columns }} from ({{ _wap_fitted_sql(plan.quarantine, rejected) }})
  {% endcall %}
{% endmacro %}


{#-
  Each row of the batch stands for one equal row of each earlier run. So true twins stay two, and copies from several
  runs become one. A twin that is left over joins this run, or it would be taken for such a copy.
-#}
{% macro _wap_not_read_again_sql(plan, held, sifted, identity) %}
  {%- set row = 'struct(' ~ identity | join(', ') ~ ')' -%}
  {%- set in_table = make_temp_relation(plan.relation, '__dbt_again') -%}
  {%- call statement('stage_rejected') -%}
    {%- set unwritten = adapter.get_missing_columns(sifted, plan.relation) | map(attribute='quoted') | list -%}
    {%- set columns = adapter.get_columns_in_relation(sifted) | map(attribute='quoted') | reject('in', unwritten) | join(', ') -%}
    {{ create_temporary_view(in_table, 'select ' ~ columns ~ ' from ' ~ sifted) }}
  {%- endcall -%}
  (
    with dbt_held as (
      select *, row_number() over (partition by dbt_row, dbt_invocation_id order by dbt_quarantined_at) as dbt_nth
      from (select *, {{ row }} as dbt_row from {{ held }})
    ),
    dbt_again as (
      select dbt_row, count(*) as dbt_times
      from (select {{ row }} as dbt_row from ({{ _wap_fitted_sql(plan.quarantine, in_table) }}))
      left semi join dbt_held using (dbt_row)
      group by dbt_row
    )
    select {% for column in adapter.get_columns_in_relation(plan.quarantine) if column.name != 'dbt_invocation_id' %}{{ column.quoted }}, {% endfor %}
      if(dbt_times is null, dbt_invocation_id, {{ adapter.wap.literal(invocation_id) }}) as dbt_invocation_id
    from dbt_held left join dbt_again using (dbt_row) where dbt_nth > coalesce(dbt_times, 0)
  )
{% endmacro %}


{#- Whether the strategy lets the batch replace a stored row. -#}
{% macro _wap_replaced_sql(plan, strategy, batch) %}
  {% if strategy == 'microbatch' and model.batch %}
    {{ return('coalesce(' ~ _wap_window_sql() ~ ', false)') }}
  {% elif strategy in ('insert_overwrite', 'microbatch') %}
    {% set partitions = adapter.wap.zones.partitions(plan.relation) %}
    {{ return(_wap_exists_sql(partitions, batch, partitions, '<=>') if partitions else 'true') }}
  {% endif %}
  {{ return(_wap_exists_sql(plan.keys, batch, plan.keys, _wap_key_equals()) if plan.keys else 'false') }}
{% endmacro %}


{#-
  If no row of a key or partition passes, the table keeps its older ones, which a replay has to replace. The group is
  named, and not just flagged, since fixing a row may move it to another.
-#}
{% macro _wap_outdated_group_sql(plan, sifted) -%}
  {%- set passing = '(select * from ' ~ sifted ~ ' where size(dbt_failed_tests) = 0)' -%}
  if({{ _wap_replaced_sql(plan, plan.strategy, passing) }}, '', {{ _wap_group_sql(plan) }})
{%- endmacro %}


{#- A row's key or partition as text that is the same in every time zone. Empty for a null key that matches nothing. -#}
{% macro _wap_group_sql(plan) -%}
  {%- set parts = plan.keys or adapter.wap.zones.partitions(plan.relation) -%}
  {%- set exact = "yyyy-MM-dd HH:mm:ss.SSSSSS" -%}
  if(false{% for key in plan.keys if not _wap_null_keys_match() %} or ({{ key }}) is null{% endfor %}, '', to_json(
    named_struct({% for part in parts %}{{ adapter.wap.literal(part | replace(plan.relation.database ~ '.system.', '') | replace('`', '') | lower) }}, {{ part }}{{ ', ' if not loop.last }}{% endfor %}),
    map('timeZone', 'UTC', 'timestampFormat', '{{ exact }}', 'timestampNTZFormat', '{{ exact }}')
  ))
{%- endmacro %}
