{#- The steps that every materialization shares. -#}

{#- Whether the relation is, or has just been made, what building it would give. -#}
{% macro _wap_is_spared(relation, code, contents=none) %}
  {% set response = adapter.wap.reuse.spare(code, contents) %}
  {% if response is none %}{{ return(false) }}{% endif %}
  {% set existing = load_cached_relation(relation) %}
  {% do adapter.cache_dropped(existing) if existing is not none and existing.type != relation.type %}
  {% if config.persist_column_docs() and model.columns %}{#- dbt's warning is as true as it was. #}
    {% do _wap_descriptions(relation, adapter.wap.tables.documented_columns(relation) | map(attribute='path') | list) %}
  {% endif %}
  {% do store_result('main', response=response) %}
  {{ return(true) }}
{% endmacro %}


{% macro _wap_before_build() %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {% do _wap_run_header() %}
  {% do adapter.wap.reuse.examine() %}
{% endmacro %}


{% macro _wap_run_header() %}
  {% if config.get('sql_header') %}
    {% call statement('sql_header') %}{{ config.get('sql_header') }}{% endcall %}
  {% endif %}
{% endmacro %}


{#- `is_plain` if the table holds just what its query gives. -#}
{% macro _wap_after_build(relation, is_plain=false) %}
  {% do apply_grants(relation, config.get('grants'), should_revoke=false) %}
  {% do persist_docs(relation, model) %}
  {% do adapter.wap.refresh.note_plain_rows() if is_plain %}
  {% do run_hooks(post_hooks, inside_transaction=true) %}
  {% do run_hooks(post_hooks, inside_transaction=false) %}
  {{ return({'relations': [relation]}) }}
{% endmacro %}


{#- Iceberg cannot replace a view with a table, nor the reverse. The query is checked before anything is dropped. -#}
{% macro _wap_make_way(relation, query) %}
  {% set existing = load_cached_relation(relation) %}
  {% if existing is not none and existing.type != relation.type %}
    {% do adapter.get_column_schema_from_query(query) %}
    {% do adapter.drop_relation(existing) %}
  {% endif %}
{% endmacro %}


{#- Python that leaves the model's frame in a temporary view. -#}
{% macro _wap_stage_python(view, code) -%}
{{ code }}

wap_stage({{ view.render() | tojson }}, model(dbtObj(spark.table), spark))
{% endmacro %}


{#- The rows of `source` in the columns and types of `table`. Reading a value that would change fails. -#}
{% macro _wap_fitted_sql(table, source) %}
  {% set query = 'select ' ~ adapter.wap.tables.projection(table, source) | join(', ') ~ ' from ' ~ source %}
  {{ return(_wap_fenced_sql(query) if 'raise_error' in query else query) }}
{% endmacro %}


{#-
  The same rows, behind a step that Spark moves no filter past. It would otherwise move a check below the model's
  joins, and fail on rows that they leave out.
-#}
{% macro _wap_fenced_sql(query) %}
  {{ return('select inline(array(struct(*))) from (' ~ query ~ '\n)') }}
{% endmacro %}


{#- A temporary view whose rows are computed once, however often they are read. -#}
{% macro _wap_hold(relation, suffix, query) %}
  {% set view = make_temp_relation(relation, suffix) %}
  {% call statement('hold_batch') %}
    {{ create_temporary_view(view, 'select * from (' ~ query ~ '\n) where ' ~ adapter.wap.merges.will_cache(view)) }}
  {% endcall %}
  {% if not adapter.wap.merges.settle(view) %}
    {% call statement('hold_batch') %}cache lazy table {{ view }}{% endcall %}
  {% endif %}
  {{ return(view) }}
{% endmacro %}
