{#- The steps that every materialization shares. -#}

{% macro _wap_before_build() %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {% do _wap_run_header() %}
{% endmacro %}


{% macro _wap_run_header() %}
  {% if config.get('sql_header') %}
    {% call statement('sql_header') %}{{ config.get('sql_header') }}{% endcall %}
  {% endif %}
{% endmacro %}


{% macro _wap_after_build(relation) %}
  {% do apply_grants(relation, config.get('grants'), should_revoke=false) %}
  {% do persist_docs(relation, model) %}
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


{#- A temporary view whose rows are computed once, however often they are read. -#}
{% macro _wap_hold(relation, suffix, query) %}
  {% set view = make_temp_relation(relation, suffix) %}
  {% call statement('hold_batch') %}
    {{ create_temporary_view(view, 'select * from (' ~ query ~ '\n) where ' ~ adapter.wap.merges.will_cache(view)) }};
    cache lazy table {{ view }}
  {% endcall %}
  {{ return(view) }}
{% endmacro %}
