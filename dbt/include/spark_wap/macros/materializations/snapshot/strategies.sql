{#- dbt's two strategies. It does not dispatch them, so these have the same names. -#}

{#- Not by `dbt_valid_from`, which for a row that came back is later than its own time. -#}
{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set names = _wap_snapshot_names() %}
  {% set stored = 'coalesce(' ~ snapshotted_rel ~ '.' ~ names.dbt_updated_at ~ ', ' ~ snapshotted_rel ~ '.' ~ names.dbt_valid_from ~ ')' %}
  {% set given = current_rel ~ '.' ~ names.dbt_updated_at %}
  {% set type = adapter.wap.snapshots.type_of(this, names.dbt_updated_at) if target_exists %}
  {% set is_newer %}
    case
      when {{ given }} is null or {{ given }} = {{ stored }} then false
      when {{ stored }} is null then true
      {% if type == 'string' -%}
      when {{ given }} not rlike '^ *[0-9]{4}' then raise_error(concat(
        {{ adapter.wap.literal('`updated_at` is the text ') }}, {{ given }},
        ', which does not begin with the year, so it cannot be told which version is newer. ',
        'Write it as 2024-03-01 10:30:00, for example with date_format(to_timestamp(...)).'
      ))
      {% endif -%}
      else {{ _wap_in_time_order(given, type) }} > {{ _wap_in_time_order(stored, type) }}
    end
  {% endset %}
  {{ return(_wap_snapshot_strategy(config.get('updated_at'), is_newer)) }}
{% endmacro %}


{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set differs = adapter.wap.snapshots.differs(
    this, adapter.wap.bare_query(node['compiled_code']), config.get('check_cols'), snapshotted_rel, current_rel
  ) if target_exists else 'true' %}
  {{ return(_wap_snapshot_strategy(config.get('updated_at') or snapshot_get_time(), differs)) }}
{% endmacro %}


{% macro _wap_snapshot_strategy(updated_at, row_changed) %}
  {% set hard_deletes = adapter.get_hard_deletes_behavior(config) %}
  {{ return({
    'unique_key': config.get('unique_key'),
    'updated_at': updated_at,
    'row_changed': '(' ~ row_changed ~ ')',
    'scd_id': snapshot_hash_arguments(_wap_keys(config.get('unique_key')) + [updated_at]),
    'invalidate_hard_deletes': hard_deletes == 'invalidate',
    'hard_deletes': hard_deletes,
  }) }}
{% endmacro %}


{#- For a project's own strategy. Names ignore case here. -#}
{% macro spark_wap__snapshot_check_column_exists(column_name, existing_columns) %}
  {{ return(column_name | lower in existing_columns | map('lower') | list) }}
{% endmacro %}


{#- Text is ordered by the instant that it names. Other text, such as 20240301, is ordered by its letters. -#}
{% macro _wap_in_time_order(value, type) -%}
  {%- set instant = adapter.wap.zones.instant_in(value) -%}
  {{ 'struct(' ~ instant ~ ', if(' ~ instant ~ ' is null, ' ~ value ~ ', null))' if type == 'string' else value }}
{%- endmacro %}
