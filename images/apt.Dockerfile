{# One component from Debian packages. The repository is forgotten again, so that layers do not mix. #}
USER root
RUN set -e; list=/etc/apt/sources.list.d/leakmatrix.list; mkdir -p /etc/apt/sources.list.d; \
{% if key %}
    python3 -c 'import sys, urllib.request as r; r.urlretrieve(*sys.argv[1:])' {{ key | shell }} /etc/apt/leakmatrix.asc; \
{% endif %}
{% for source in sources %}
    printf '%s\n' {{ source | shell }} >>$list; \
{% endfor %}
{% if key %}
    if ! grep -q 'BEGIN PGP' /etc/apt/leakmatrix.asc; then \
      mv /etc/apt/leakmatrix.asc /etc/apt/leakmatrix.gpg; sed -i 's/leakmatrix.asc/leakmatrix.gpg/' $list; \
    fi; \
{% endif %}
    apt-get update; \
{% if has_vpi %}
{# On a Jetson, VPI needs pva-allow-2, whose install script fails in a container. NVIDIA's images drop it too. #}
    if apt-cache show pva-allow-2 2>/dev/null | grep -q ^Package; then \
      export DEBIAN_FRONTEND=noninteractive; \
      apt-get install -y --no-install-recommends pva-allow-2 \
        || { rm /var/lib/dpkg/info/pva-allow-2.post*; dpkg --configure --pending; }; \
      mkdir -p /etc/pva/allow.d; \
    fi; \
{% endif %}
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --allow-downgrades \
      {{ packages | map("shell") | join(" ") }}; \
    rm -rf $list /etc/apt/leakmatrix.* /var/lib/apt/lists/*
