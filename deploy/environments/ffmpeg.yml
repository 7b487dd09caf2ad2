# The FFmpeg that decodes voice memos and videos for a build from a clone, and for the tests. It
# stands apart from build.yml because it brings a Protobuf of its own.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ffmpeg=9.0.2=lgpl*
