// The passes that run before differentiation: requests, raising, optimization.
