# The full image has the compiler that a dependency without a wheel needs; the final one does not.
FROM python:3.14 AS build
RUN python -m venv /opt/traitgraph
WORKDIR /source
COPY requirements.txt ./
RUN /opt/traitgraph/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/traitgraph/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim
# A new volume takes its owner from /data. Compiled kernels are cached in the home folder.
RUN useradd --uid 10001 --create-home traitgraph && install -d -o traitgraph -m 700 /data
COPY --from=build /opt/traitgraph /opt/traitgraph
ENV PATH=/opt/traitgraph/bin:$PATH TRAITGRAPH_DATA_DIR=/data
USER 10001
# This tries the image, and compiles the kernels, which each new container would else do again.
RUN traitgraph demo --out /tmp/demo && rm -r /tmp/demo
VOLUME /data
EXPOSE 8000
CMD ["traitgraph", "serve", "--host", "0.0.0.0", "--port", "8000"]
