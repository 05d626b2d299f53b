{# A cell's components, in the layout that a run mounts them in. It follows a base and its apt layers. #}
USER root
{% for place, what in contents.items() %}
# {{ root }}/{{ place }}: {{ what | escaped }}
{% endfor %}
COPY cell {{ root }}
RUN cd {{ root }} \
{% if python %}
 && python3 -c 'import sys; assert "%d.%d" % sys.version_info[:2] == sys.argv[1], "the wheels are for Python " + sys.argv[1]' {{ python | shell }} \
{% endif %}
 && python3 -B -m cell.environment layout.json {{ root }}/view >/dev/null
ENV{% for name, value in paths.items() %} \
    {{ name }}="{{ value | escaped }}${{ "{" }}{{ name }}:+:${{ name }}}"{% endfor %}{% for name, value in env.items() %} \
    {{ name }}="{{ value | escaped }}"{% endfor %}

