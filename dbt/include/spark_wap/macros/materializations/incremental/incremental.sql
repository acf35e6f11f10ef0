{% materialization incremental, adapter='spark_wap', supported_languages=['sql', 'python'] %}
  {% set relation = this.incorporate(type='table') %}
  {% set frame = make_temp_relation(relation, '__dbt_frame') %}
  {% set strategy = config.get('incremental_strategy') or 'merge' %}
  {% set strategy_sql = adapter.get_incremental_strategy_macro(context, strategy) %}
  {% set existing = load_cached_relation(relation) %}
  {% set keys = _wap_keys(config.get('unique_key')) if strategy in ('merge', 'delete+insert') else [] %}
  {% set mode = config.get('on_schema_change') or 'ignore' %}
  {% if incremental_validate_on_schema_change(mode, default='ignore') != mode %}
    {% do adapter.wap.warn_once('`on_schema_change` of ' ~ model.name ~ ' is ' ~ mode ~ ', which dbt takes for ignore. Use ignore, fail, append_new_columns or sync_all_columns.') %}
  {% endif %}
  {% do _wap_layout() %}
  {% if _wap_is_spared(relation, compiled_code) %}{{ return({'relations': [relation]}) }}{% endif %}
  {% do _wap_before_build() %}

  {% if model.language == 'python' %}
    {% call statement('python', language='python') %}{{ _wap_stage_python(frame, compiled_code) }}{% endcall %}
  {% endif %}
  {% set query = 'select * from ' ~ frame if model.language == 'python' else adapter.wap.bare_query(compiled_code) %}
  {% if strategy == 'microbatch' and model.batch %}
    {% set query = _wap_within_window_sql(query) %}
  {% endif %}

  {% if existing is none or existing.is_view or (should_full_refresh() and not adapter.wap.tables.has_earlier_batches()) %}
    {% do _wap_replace_table(relation, query) %}
    {% do adapter.wap.merges.check_keys(relation, keys, false) %}
    {% do _wap_note_zone(relation) if strategy == 'microbatch' or strategy == 'insert_overwrite' and _wap_layout().partitioning %}
  {% else %}
    {% set arguments, hits_every_file = _wap_bound_merge(_wap_prepare_batch(relation, query, strategy, keys), keys) %}
    {% do _wap_write_batch(strategy_sql(arguments), hits_every_file) %}
  {% endif %}

  {{ return(_wap_after_build(relation)) }}
{% endmaterialization %}


{#- Brings the table in line with the model, and returns the arguments of a strategy macro. -#}
{% macro _wap_prepare_batch(relation, query, strategy, keys) %}
  {% set raw = make_temp_relation(relation, '__dbt_raw') %}
  {% set batch = make_temp_relation(relation) %}
  {% set mode = incremental_validate_on_schema_change(config.get('on_schema_change'), default='ignore') %}
  {% call statement('stage_batch') %}{{ create_temporary_view(raw, _wap_contracted(query)) }}{% endcall %}

  {% set layout_change = adapter.wap.tables.layout_change(relation, _wap_layout(), strategy) %}
  {% set changes = adapter.wap.tables.column_changes(mode, relation, raw) %}
  {#- A column must exist before it partitions the table, and must have stopped doing so before it is dropped. -#}
  {% do _wap_change_columns(relation, changes | rejectattr('action', 'eq', 'drop') | list) %}
  {% do _wap_change_layout(relation, layout_change) %}
  {% do _wap_change_columns(relation, changes | selectattr('action', 'eq', 'drop') | list) %}

  {% if keys %}
    {% do adapter.wap.merges.check_batch(relation, raw, keys) %}
  {% endif %}
  {#- A custom strategy may merge too. -#}
  {% if keys or strategy not in ('append', 'merge', 'delete+insert', 'insert_overwrite', 'microbatch') %}
    {% do adapter.wap.merges.settle(raw) %}
  {% endif %}

  {% set kept = _wap_keep_contract(relation, _wap_sift(_wap_fitted_sql(relation, raw), strategy)) %}
  {% call statement('shape_batch') %}{{ create_temporary_view(batch, kept) }}{% endcall %}

  {% set lacking = adapter.get_missing_columns(relation, raw) | map(attribute='name') | list %}
  {{ return({
    'target_relation': relation,
    'temp_relation': batch,
    'unique_key': config.get('unique_key'),
    'dest_columns': adapter.get_columns_in_relation(relation) | rejectattr('name', 'in', lacking) | list,
    'incremental_predicates': config.get('predicates') or config.get('incremental_predicates'),
  }) }}
{% endmacro %}
