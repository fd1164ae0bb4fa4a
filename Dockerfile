FROM python:3.11-slim AS build
RUN python -m venv /opt/crowdgold
COPY . /source
RUN /opt/crowdgold/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/crowdgold /opt/crowdgold
RUN useradd --uid 10001 --home-dir /data --no-create-home crowdgold \
    && install --directory --owner crowdgold --mode 700 /data
# /data is the user's home too, so spaCy's pipeline is fetched once and shared by all containers.
ENV PATH=/opt/crowdgold/bin:$PATH CROWDGOLD_HOME=/data PYTHONUNBUFFERED=1
USER crowdgold
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["crowdgold", "serve", "--host", "0.0.0.0", "--port", "8000"]
