{#-
  A batch replaces its window of time, not whole partitions. So it is right under any partitioning,
  also one coarser than a batch, and an empty batch empties its window.
-#}
{% macro spark_wap__get_incremental_microbatch_sql(arguments) %}
  {% if not model.batch %}
    {{ return(get_incremental_insert_overwrite_sql(arguments)) }}
  {% endif %}
  delete from {{ arguments.target_relation }} as DBT_INTERNAL_DEST where {{ _wap_window_sql() }};
  {{ get_incremental_append_sql(arguments) }}
{% endmacro %}


{#- Spelt as dbt spells its filter on the model's inputs, so that both cut at the same place. -#}
{% macro _wap_window_sql() -%}
  {{ config.get('event_time') }} >= '{{ model.batch.event_time_start }}'
  and {{ config.get('event_time') }} < '{{ model.batch.event_time_end }}'
{%- endmacro %}


{#-
  If dbt filtered no input, each batch sees every row and keeps its own. If it did, no other batch would
  write a row that falls outside this window, so leaving it out would lose it.
-#}
{% macro _wap_within_window_sql(query) %}
  select * from (
    {{ query }}
  ) as dbt_batch
  {% if model.batch.event_time_start | string in compiled_code -%}
    where case when {{ _wap_window_sql() }} then true else raise_error(concat(
      {{ adapter.wap.literal('The batch from ' ~ model.batch.event_time_start ~ ' has a row outside its window, with ' ~ config.get('event_time') ~ ' = ') }},
      coalesce(cast({{ config.get('event_time') }} as string), 'null'),
      '. Set `event_time` to the column by which the inputs are filtered, or filter on model.batch.'
    )) end
  {%- else -%}
    where {{ _wap_window_sql() }}
  {%- endif %}
{% endmacro %}
