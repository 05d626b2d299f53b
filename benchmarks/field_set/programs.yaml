# The field set. truths.json holds what `python -m benchmarks.field --measure` found for each program.
#   form    script (runs as it is), step (a step case) or iterations (takes the count as its argument)
#   loop    the first line of the loop whose turns the rate refers to; a step case needs none
#   turns   how many turns that loop makes as it is written, or how many to measure if it has no length of its own
#   length  the constant that makes a script's loop longer
#   group   `tuning` programs were at hand while the judging was written; `unseen` ones were not
#   packages, flags   its pinned pip packages, and its flags for the compiler
#   apt     the Debian packages that a C or C++ program is built against
#   case    further keys of its case in the matrix
x-numpy: &numpy numpy==1.26.4

pandas_to_json.py:
  {group: tuning, form: script, loop: for export in, turns: 800, length: EXPORTS, packages: [pandas==2.2.3, *numpy]}
sklearn_linear_svr.py:
  {group: tuning, form: script, loop: for _resample in, turns: 600, length: RESAMPLES,
   packages: &sklearn [scikit-learn==1.5.2, scipy==1.13.1, *numpy]}
protobuf_reused_message.py:
  {group: tuning, form: script, loop: while True, turns: 6000, packages: [protobuf==5.29.1], case: {seconds: 4}}
h5py_fill_value.py:
  {group: tuning, form: script, loop: for lookup in, turns: 12000, length: LOOKUPS, packages: [h5py==3.12.1, *numpy]}
pillow_captions.py:
  {group: tuning, form: script, loop: for number in, turns: 3000, length: CAPTIONS, packages: [pillow==10.1.0]}
aiohttp_requests.py:
  {group: tuning, form: script, loop: for _request in, turns: 5000, length: REQUESTS,
   packages: [aiohttp==3.11.16, multidict==6.3.1, yarl==1.18.3]}
cuda_core_view.py:
  {group: tuning, form: script, loop: while done, turns: 1000, length: BATCHES,
   packages: [cuda-core==0.3.2, cuda-bindings==13.0.3, *numpy]}
arrow_kept_slices.py:
  {group: tuning, form: script, loop: for _read in, turns: 1200, length: READS, packages: &arrow [pyarrow==21.0.0, *numpy]}
lxml_iterparse.py:
  {group: tuning, form: script, loop: "for _event, order in", turns: 60000, length: ORDERS, packages: [lxml==5.3.0]}
sqlite_unfinalized.c:
  {group: tuning, form: script, loop: for (int poll, turns: 300, length: POLLS, apt: [libsqlite3-dev], flags: [-lsqlite3]}
pandas_read_csv.py:
  {group: tuning, form: script, loop: for _query in, turns: 400, length: QUERIES, packages: [pandas==2.2.3, *numpy]}
sqlalchemy_query_cache.py:
  {group: tuning, form: script, loop: for report in, turns: 4000, length: REPORTS, packages: [sqlalchemy==2.0.36]}
matplotlib_closed_figures.py:
  {group: tuning, form: script, loop: for frame in, turns: 128, length: FRAMES, packages: [matplotlib==3.9.2, *numpy]}
onnxruntime_arena.py:
  {group: tuning, form: script, loop: for tokens in, turns: 800, length: EPOCHS,
   packages: [onnxruntime==1.21.0, onnx==1.17.0, protobuf==5.29.1, *numpy]}
opencv_reopen_video.py:
  {group: tuning, form: script, loop: while True, turns: 800, packages: [opencv-python-headless==4.10.0.84, *numpy],
   case: {seconds: 4}}
arrow_from_pylist.py:
  {group: tuning, form: script, loop: for table in, turns: 200, length: TABLES, packages: *arrow}
openssl_threads.cpp:
  {group: tuning, form: script, loop: for (int round, turns: 800, length: ROUNDS, apt: [libssl-dev], flags: [-lcrypto]}

ujson_failed_write.py: {group: tuning, form: step, turns: 20000, packages: [ujson==5.10.0]}
protobuf_byte_size.py: {group: tuning, form: step, turns: 100000, packages: [protobuf==4.22.1]}
multidict_headers.py: {group: tuning, form: step, turns: 50000, packages: [multidict==6.4.4]}
numpy_nested_iters.py: {group: tuning, form: step, turns: 100000, packages: [*numpy]}

libxml2_content.cpp:
  {group: tuning, form: iterations, loop: for (int reload, turns: 50000, apt: [libxml2-dev], flags: [-I/usr/include/libxml2, -lxml2]}
sklearn_logistic.py: {group: tuning, form: iterations, loop: for _fit in, turns: 800, packages: *sklearn}
loguru_sinks.py: {group: tuning, form: iterations, loop: for task in, turns: 240, packages: [loguru==0.7.3]}

h5py_new_files.py:
  {group: unseen, form: script, loop: while True, turns: 800, packages: [h5py==3.15.1, psutil==6.1.0, *numpy],
   case: {seconds: 4}}
pandas_table_json.py:
  {group: unseen, form: script, loop: for _trip in, turns: 320, length: ROUND_TRIPS, packages: [pandas==2.2.3, *numpy]}
pydantic_validate_call.py:
  {group: unseen, form: script, loop: for signup in, turns: 640, length: SIGNUPS, packages: [pydantic==2.5.2]}
sqlalchemy_custom_op.py:
  {group: unseen, form: script, loop: for search in, turns: 3200, length: SEARCHES, packages: [sqlalchemy==2.0.6]}
sqlite_error_message.c:
  {group: unseen, form: script, loop: for (int click, turns: 48000, length: CLICKS, apt: [libsqlite3-dev], flags: [-lsqlite3]}
json_logger_runs.py:
  {group: unseen, form: script, loop: for run in, turns: 256, length: RUNS, packages: [python-json-logger==2.0.7]}
onnxruntime_io_binding.py:
  {group: unseen, form: script, loop: while (frame, turns: 4800, length: FRAMES,
   packages: [onnxruntime==1.21.0, onnx==1.17.0, protobuf==5.29.1, *numpy]}
protobuf_renewed_message.py:
  {group: unseen, form: script, loop: for tick in, turns: 3200, packages: [protobuf==5.29.1], case: {seconds: 4}}
arrow_struct_of_lists.py:
  {group: unseen, form: iterations, loop: for _batch in, turns: 800, packages: [pyarrow==13.0.0, pandas==2.2.3, *numpy]}
orjson_numpy_default.py: {group: unseen, form: step, turns: 20000, packages: [orjson==3.9.5, *numpy]}
