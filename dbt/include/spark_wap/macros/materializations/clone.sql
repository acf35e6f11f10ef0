{#-
  A table is copied, not linked. If the two shared files, expiring the origin's snapshots would delete
  files from under the clone. A view becomes a view of the origin.
-#}
{% materialization clone, adapter='spark_wap' %}
  {% if not defer_relation %}
    {% do log('The state manifest has no relation for ' ~ model.unique_id, info=true) %}
    {{ return({'relations': []}) }}
  {% endif %}
  {% set origin = load_cached_relation(defer_relation) %}
  {% if origin and this.matches(origin.database, origin.schema, origin.identifier) %}
    {% do log("Target relation and source relation are the same: skipping clone for relation " ~ this, info=true) %}
    {% call noop_statement('main', 'No-op') %}{% endcall %}
    {{ return({'relations': []}) }}
  {% endif %}
  {% if load_cached_relation(this) and not flags.FULL_REFRESH %}
    {% do log('Relation ' ~ this ~ ' already exists. Use --full-refresh to replace it.', info=true) %}
    {{ return({'relations': []}) }}
  {% endif %}

  {% set relation = this.incorporate(type='table' if origin and origin.is_table and can_clone_table() else adapter.wap.views_as) %}
  {% do _wap_replace_view(relation, 'select * from ' ~ defer_relation) %}
  {% do persist_docs(relation, model) %}
  {{ return({'relations': [relation]}) }}
{% endmaterialization %}
