// VG-NSL as in the paper, without the head-initial bias.
import 'vgnsl.libsonnet'
