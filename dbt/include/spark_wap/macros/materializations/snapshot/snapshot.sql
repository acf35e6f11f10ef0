{#- It calls the same macros as dbt's own, so that a project's strategies and overrides apply. -#}
{% materialization snapshot, adapter='spark_wap' %}
  {% set relation = this.incorporate(type='table') %}
  {% set existing = load_cached_relation(relation) %}
  {% if existing is not none and not existing.is_table %}{% do exceptions.relation_wrong_type(existing, 'table') %}{% endif %}
  {% set strategy_macro = strategy_dispatch(config.get('strategy')) %}
  {% set query = adapter.wap.bare_query(compiled_code) %}
  {% if _wap_is_spared(relation, compiled_code) %}{{ return({'relations': [relation]}) }}{% endif %}
  {% do _wap_run_header() %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {% do adapter.wap.reuse.examine() %}

  {% if existing is none %}
    {% set strategy = strategy_macro(model, 'snapshotted_data', 'source_data', model['config'], false) %}
    {% call statement('main') %}{{ create_table_as(false, relation, build_snapshot_table(strategy, query)) }}{% endcall %}
  {% else %}
    {% set raw = make_temp_relation(relation, '__dbt_raw') %}
    {% call statement('stage_batch') %}{{ create_temporary_view(raw, query) }}{% endcall %}
    {% do adapter.valid_snapshot_target(relation, _wap_snapshot_names()) %}
    {#- The strategy has to see the types that the columns will have, and also which of them are new. -#}
    {% do adapter.expand_target_column_types(raw, relation) %}
    {% set strategy = strategy_macro(model, 'snapshotted_data', 'source_data', model['config'], true) %}
    {% do adapter.assert_valid_snapshot_target_given_strategy(relation, _wap_snapshot_names(), strategy) %}
    {% do create_columns(relation, adapter.get_missing_columns(raw, relation)) %}

    {% set staged = _wap_hold(relation, '__dbt_tmp', snapshot_staging_table(strategy, query, relation)) %}
    {% do create_columns(relation, adapter.wap.snapshots.to_store(adapter.get_missing_columns(staged, relation))) %}
    {% set columns = adapter.wap.snapshots.to_store(adapter.get_columns_in_relation(staged)) | map(attribute='quoted') | list %}
    {% call statement('main') %}{{ snapshot_merge_sql(relation, staged, columns) }}{% endcall %}
    {% do post_snapshot(staged) %}
    {#- Afterwards, since a new partition or sort column may have arrived with this run. -#}
    {% do _wap_change_layout(relation, adapter.wap.tables.layout_change(relation, _wap_layout())) %}
  {% endif %}
  {% do _wap_note_zone(relation) %}

  {{ return(_wap_after_build(relation)) }}
{% endmaterialization %}


{#-
  An id alone can mislead, as it is a hash of text: the hour that autumn repeats reads the same twice, and so do the
  keys ('a|', 'b') and ('a', '|b'). So a new version matches nothing, and an old one is closed by its key too.
-#}
{% macro spark_wap__snapshot_merge_sql(target, source, insert_cols) %}
  {%- set names = _wap_snapshot_names() -%}
  {%- set staged = adapter.get_columns_in_relation(source) | map(attribute='name') | list -%}
  merge into {{ target.render() }} as DBT_INTERNAL_DEST
  using ({{ _wap_fitted_sql(target, source) }}) as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.dbt_change_type != 'insert'
    and DBT_INTERNAL_SOURCE.{{ names.dbt_scd_id }} = DBT_INTERNAL_DEST.{{ names.dbt_scd_id }}
    {%- for key in _wap_keys(config.get('unique_key')) %}{% if 'dbt_key_' ~ loop.index in staged %}
    and DBT_INTERNAL_SOURCE.dbt_key_{{ loop.index }} <=> {{ adapter.wap.merges.key_in('DBT_INTERNAL_DEST', key, target) }}
    {%- endif %}{% endfor %}
    and {{ _wap_is_current_sql(target, 'DBT_INTERNAL_DEST.') }}
  when matched then update set {{ names.dbt_valid_to }} = DBT_INTERNAL_SOURCE.{{ names.dbt_valid_to }}
  when not matched and DBT_INTERNAL_SOURCE.dbt_change_type = 'insert' then {{ _wap_insert_clause(target) }}
{% endmacro %}


{% macro spark_wap__create_columns(relation, columns) %}
  {% do alter_relation_add_remove_columns(relation, columns, none) %}
{% endmacro %}


{% macro _wap_snapshot_names() %}
  {{ return(config.get('snapshot_table_column_names') or get_snapshot_table_column_names()) }}
{% endmacro %}


{#- As a timestamp, `dbt_valid_to_current` is another instant in each time zone. Zones are at most 26 hours apart. -#}
{% macro _wap_is_current_sql(table, prefix='') -%}
  {%- set name, far = _wap_snapshot_names().dbt_valid_to, config.get('dbt_valid_to_current') -%}
  {%- set type = adapter.wap.snapshots.type_of(table, name) -%}
  ({{ prefix ~ name }} is null
  {%- if far and type == 'timestamp' %}
    or {{ prefix ~ name }} between cast({{ far }} as timestamp) - interval 26 hours and cast({{ far }} as timestamp) + interval 26 hours
  {%- elif far %}
    or {{ prefix ~ name }} = cast({{ far }} as {{ type }})
  {%- endif %})
{%- endmacro %}
