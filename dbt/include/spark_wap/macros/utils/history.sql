{#- A table as it was at a time, or at a snapshot. A whole number is taken for a snapshot id. -#}
{% macro as_of(relation, point=none, timestamp=none, snapshot=none) %}
  {% if not execute %}{{ return(relation) }}{% endif %}
  {% set given = [point, timestamp, snapshot] | reject('none') | list %}
  {% if given | length != 1 or relation.render is not defined %}
    {% do exceptions.raise_compiler_error("as_of takes a relation and one timestamp or snapshot id, as in as_of(ref('orders'), '2024-05-01 06:00').") %}
  {% endif %}
  {% if relation.is_cte %}{{ return(relation) }}{% endif %}
  {% set value = given[0] | string %}
  {% set is_snapshot = snapshot is not none or (point is not none and value.isdigit()) %}
  {{ return('(select * from ' ~ relation.render() ~ (' version' if is_snapshot else ' timestamp') ~ ' as of ' ~ adapter.wap.literal(value) ~ ')') }}
{% endmacro %}


{#- Main's version of a relation, read from a branch. With required=false, none if main has no such relation. -#}
{% macro published(relation, required=true) %}
  {% if not execute %}{{ return(relation) }}{% endif %}
  {% if relation.render is not defined %}
    {% do exceptions.raise_compiler_error("published takes a relation, as in published(ref('orders')) or published(this).") %}
  {% endif %}
  {% do _wap_refuse_in_view('published') %}
  {% set source = adapter.wap.published(relation) %}
  {% if source is none and required %}
    {% do exceptions.raise_compiler_error(
      relation.render() ~ ' has not been published yet. Guard the query with `if published(..., required=false)`.'
    ) %}
  {% endif %}
  {{ return(source) }}
{% endmacro %}


{% macro _wap_refuse_in_view(name) %}
  {% if model and model.resource_type == 'model' and config.get('materialized') == 'view' %}
    {% do exceptions.raise_compiler_error(name ~ "() cannot be stored in a view, which other sessions must be able to read. Use materialized='table' or 'ephemeral'.") %}
  {% endif %}
{% endmacro %}
