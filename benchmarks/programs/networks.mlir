// Two classifiers of 28x28 images, in linalg on tensors. Each takes all its
// weights as one vector, and gives the mean cross-entropy of a batch of 64.

!images = tensor<50176xf32>
!labels = tensor<64xi32>
!scores = tensor<64x10xf32>

#ij = affine_map<(i, j) -> (i, j)>
#i = affine_map<(i, j) -> (i)>
#none = affine_map<(i, j) -> ()>

func.func private @cross_entropy(%scores: !scores, %labels: !labels) -> f32 {
  %zero = arith.constant 0.0 : f32
  %batch = arith.constant 64.0 : f32
  %blank = tensor.empty() : !scores
  %chances = linalg.softmax dimension(1) ins(%scores : !scores) outs(%blank : !scores) -> !scores
  %start = tensor.from_elements %zero : tensor<f32>
  %sum = linalg.generic {indexing_maps = [#ij, #i, #none],
                         iterator_types = ["reduction", "reduction"]}
      ins(%chances, %labels : !scores, !labels) outs(%start : tensor<f32>) {
  ^bb0(%chance: f32, %label: i32, %total: f32):
    %j = linalg.index 1 : index
    %class = arith.index_cast %j : index to i32
    %is_right = arith.cmpi eq, %class, %label : i32
    %log = math.log %chance : f32
    %term = arith.select %is_right, %log, %zero : f32
    %next = arith.subf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  %total = tensor.extract %sum[] : tensor<f32>
  %mean = arith.divf %total, %batch : f32
  return %mean : f32
}

// 784 inputs, 128 hidden units with a ReLU, and 10 outputs.
!dense = tensor<101770xf32>
!hidden = tensor<64x128xf32>

func.func @dense(%weights: !dense, %images: !images, %labels: !labels) -> f32
    attributes {llvm.emit_c_interface} {
  %w1_flat = tensor.extract_slice %weights[0] [100352] [1] : !dense to tensor<100352xf32>
  %b1 = tensor.extract_slice %weights[100352] [128] [1] : !dense to tensor<128xf32>
  %w2_flat = tensor.extract_slice %weights[100480] [1280] [1] : !dense to tensor<1280xf32>
  %b2 = tensor.extract_slice %weights[101760] [10] [1] : !dense to tensor<10xf32>
  %w1 = tensor.expand_shape %w1_flat [[0, 1]] output_shape [784, 128]
      : tensor<100352xf32> into tensor<784x128xf32>
  %w2 = tensor.expand_shape %w2_flat [[0, 1]] output_shape [128, 10]
      : tensor<1280xf32> into tensor<128x10xf32>
  %x = tensor.expand_shape %images [[0, 1]] output_shape [64, 784]
      : !images into tensor<64x784xf32>

  %blank1 = tensor.empty() : !hidden
  %bias1 = linalg.broadcast ins(%b1 : tensor<128xf32>) outs(%blank1 : !hidden) dimensions = [0]
  %sums = linalg.matmul ins(%x, %w1 : tensor<64x784xf32>, tensor<784x128xf32>)
      outs(%bias1 : !hidden) -> !hidden
  %zeros = arith.constant dense<0.0> : !hidden
  %hidden = arith.maximumf %sums, %zeros : !hidden

  %blank2 = tensor.empty() : !scores
  %bias2 = linalg.broadcast ins(%b2 : tensor<10xf32>) outs(%blank2 : !scores) dimensions = [0]
  %scores = linalg.matmul ins(%hidden, %w2 : !hidden, tensor<128x10xf32>)
      outs(%bias2 : !scores) -> !scores
  %loss = call @cross_entropy(%scores, %labels) : (!scores, !labels) -> f32
  return %loss : f32
}

// 8 filters of 5x5 and 16 of 3x3, each with a ReLU and a 2x2 maximum, and then
// a dense layer.
!convolutional = tensor<5386xf32>
!maps1 = tensor<64x24x24x8xf32>
!pooled1 = tensor<64x12x12x8xf32>
!maps2 = tensor<64x10x10x16xf32>
!pooled2 = tensor<64x5x5x16xf32>

func.func @convolutional(%weights: !convolutional, %images: !images, %labels: !labels) -> f32
    attributes {llvm.emit_c_interface} {
  %k1_flat = tensor.extract_slice %weights[0] [200] [1] : !convolutional to tensor<200xf32>
  %b1 = tensor.extract_slice %weights[200] [8] [1] : !convolutional to tensor<8xf32>
  %k2_flat = tensor.extract_slice %weights[208] [1152] [1] : !convolutional to tensor<1152xf32>
  %b2 = tensor.extract_slice %weights[1360] [16] [1] : !convolutional to tensor<16xf32>
  %w_flat = tensor.extract_slice %weights[1376] [4000] [1] : !convolutional to tensor<4000xf32>
  %b3 = tensor.extract_slice %weights[5376] [10] [1] : !convolutional to tensor<10xf32>
  %k1 = tensor.expand_shape %k1_flat [[0, 1, 2, 3]] output_shape [5, 5, 1, 8]
      : tensor<200xf32> into tensor<5x5x1x8xf32>
  %k2 = tensor.expand_shape %k2_flat [[0, 1, 2, 3]] output_shape [3, 3, 8, 16]
      : tensor<1152xf32> into tensor<3x3x8x16xf32>
  %w = tensor.expand_shape %w_flat [[0, 1]] output_shape [400, 10]
      : tensor<4000xf32> into tensor<400x10xf32>
  %x = tensor.expand_shape %images [[0, 1, 2, 3]] output_shape [64, 28, 28, 1]
      : !images into tensor<64x28x28x1xf32>
  %window = tensor.empty() : tensor<2x2xf32>
  %lowest = arith.constant 0xFF800000 : f32

  %blank1 = tensor.empty() : !maps1
  %bias1 = linalg.broadcast ins(%b1 : tensor<8xf32>) outs(%blank1 : !maps1) dimensions = [0, 1, 2]
  %sums1 = linalg.conv_2d_nhwc_hwcf ins(%x, %k1 : tensor<64x28x28x1xf32>, tensor<5x5x1x8xf32>)
      outs(%bias1 : !maps1) -> !maps1
  %zeros1 = arith.constant dense<0.0> : !maps1
  %maps1 = arith.maximumf %sums1, %zeros1 : !maps1
  %start1 = tensor.splat %lowest : !pooled1
  %pooled1 = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
      ins(%maps1, %window : !maps1, tensor<2x2xf32>) outs(%start1 : !pooled1) -> !pooled1

  %blank2 = tensor.empty() : !maps2
  %bias2 = linalg.broadcast ins(%b2 : tensor<16xf32>) outs(%blank2 : !maps2) dimensions = [0, 1, 2]
  %sums2 = linalg.conv_2d_nhwc_hwcf ins(%pooled1, %k2 : !pooled1, tensor<3x3x8x16xf32>)
      outs(%bias2 : !maps2) -> !maps2
  %zeros2 = arith.constant dense<0.0> : !maps2
  %maps2 = arith.maximumf %sums2, %zeros2 : !maps2
  %start2 = tensor.splat %lowest : !pooled2
  %pooled2 = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
      ins(%maps2, %window : !maps2, tensor<2x2xf32>) outs(%start2 : !pooled2) -> !pooled2

  %features = tensor.collapse_shape %pooled2 [[0], [1, 2, 3]] : !pooled2 into tensor<64x400xf32>
  %blank3 = tensor.empty() : !scores
  %bias3 = linalg.broadcast ins(%b3 : tensor<10xf32>) outs(%blank3 : !scores) dimensions = [0]
  %scores = linalg.matmul ins(%features, %w : tensor<64x400xf32>, tensor<400x10xf32>)
      outs(%bias3 : !scores) -> !scores
  %loss = call @cross_entropy(%scores, %labels) : (!scores, !labels) -> f32
  return %loss : f32
}

func.func @dense_gradient(%weights: !dense, %images: !images, %labels: !labels) -> !dense
    attributes {llvm.emit_c_interface} {
  %seed = arith.constant 1.0 : f32
  %gradient = autodiff.diff reverse @dense(%weights, %images, %labels, %seed)
      [active, const, const] -> [active] : (!dense, !images, !labels, f32) -> !dense
  return %gradient : !dense
}

func.func @convolutional_gradient(%weights: !convolutional, %images: !images, %labels: !labels)
    -> !convolutional attributes {llvm.emit_c_interface} {
  %seed = arith.constant 1.0 : f32
  %gradient = autodiff.diff reverse @convolutional(%weights, %images, %labels, %seed)
      [active, const, const] -> [active]
      : (!convolutional, !images, !labels, f32) -> !convolutional
  return %gradient : !convolutional
}
