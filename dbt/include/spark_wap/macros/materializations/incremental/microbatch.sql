{#-
  A batch replaces its window of time, not whole partitions. So it is right under any partitioning,
  also one coarser than a batch, and an empty batch empties its window.
-#}
{% macro spark_wap__get_incremental_microbatch_sql(arguments) %}
  {% if not model.batch %}
    {{ return(get_incremental_insert_overwrite_sql(arguments)) }}
  {% endif %}
  {% do _wap_check_zone(arguments.target_relation, arguments.temp_relation, config.get('event_time')) %}
  delete from {{ arguments.target_relation }} as DBT_INTERNAL_DEST where {{ _wap_window_sql() }};
  {{ get_incremental_append_sql(arguments) }}
{% endmacro %}


{% macro _wap_window_sql() -%}
  {{ adapter.wap.zones.in_window(config.get('event_time'), model.batch.event_time_start, model.batch.event_time_end) }}
{%- endmacro %}


{#-
  If no input is filtered, each batch sees every row and keeps its own. If one is, no other batch would
  write a row that falls outside this window, so leaving it out would lose it.
-#}
{% macro _wap_within_window_sql(query) %}
  {% set start, column = model.batch.event_time_start, config.get('event_time') %}
  {% set is_checked = adapter.wap.zones.reads_one_window(compiled_code, start, model.batch.event_time_end) %}
  select * from (
    {{ _wap_fenced_sql(query) if is_checked else query }}
  ) as dbt_batch
  {% if is_checked -%}
    where case when {{ _wap_window_sql() }} then true else raise_error(concat(
      {{ adapter.wap.literal('The batch from ' ~ start ~ ' has a row outside its window, with ' ~ column ~ ' = ') }},
      coalesce(cast({{ column }} as string), 'null'),
      '. Set `event_time` to the column by which the inputs are filtered, or filter on model.batch. ',
      'Batches are cut in UTC, and this session is in the time zone ', current_timezone(), '. If the model turns timestamps ',
      'into dates or back, set spark.sql.session.timeZone to UTC in `server_side_parameters` of the profile.'
    )) end
  {%- else -%}
    where {{ _wap_window_sql() }}
  {%- endif %}
{% endmacro %}
