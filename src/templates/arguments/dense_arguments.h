// The dense and table variants' arguments, after the pointers and scalars. Host and kernel both
// compile this text.

// `vectors` whole vectors start at element `head`. The elements before and after them are `edges`.
typedef struct {
    unsigned head, vectors, edges, blocks;
    // The table variant's results, or null if the launch must compute them. A launch with no
    // elements computes them and leaves them here.
    void *table;
} dense_arguments;
