// VG-NSL+HI+FastText: 300 frozen dimensions from a vector file, and 212 trained ones.
// The archive holds the vectors that it needs, and works without the file.
(import 'vgnsl_hi.jsonnet') + {
  model+: {
    // Made-up vectors for the demo corpus. With real captions, override this too.
    word_vectors: 'fixtures/demo/synthetic_vectors.txt',
    word_vector_dim: 300,
  },
}
