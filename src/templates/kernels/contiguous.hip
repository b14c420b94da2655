typedef struct {
    $k_operands p;
    dense_arguments shape;
} $k_dense;
