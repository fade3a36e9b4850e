// The twin of `library.rk`.

interface Ring {
    static This of(uint n);
    This add(This other);
    This mul(This other);
    uint digest();
}

struct Modulo<let P : uint> : Ring {
    uint n;
    static This of(uint n) { return { n % P }; }
    This add(This other) { return of(n + other.n); }
    This mul(This other) { return of(n * other.n); }
    uint digest() { return n; }
}

struct Dual<T : Ring> : Ring {
    T value;
    T slope;
    static This of(uint n) { return { T.of(n), T.of(n >> 3) }; }
    This add(This other) { return { value.add(other.value), slope.add(other.slope) }; }
    This mul(This other) {
        T mixed = value.mul(other.slope).add(slope.mul(other.value));
        return { value.mul(other.value), mixed };
    }
    uint digest() { return value.digest() * 31 + slope.digest(); }
}

Optional<T> horner<T : Ring, let N : int>(T terms[N], T x) {
    if (x.digest() == 0) return none;
    T sum = terms[0];
    for (uint i = 1; i < N; i++) sum = sum.mul(x).add(terms[i]);
    return sum;
}

uint work<T : Ring, let N : int>(uint seed) {
    T terms[N];
    for (uint i = 0; i < N; i++) terms[i] = T.of(seed + i);
    if (let sum = horner<T, N>(terms, T.of(seed))) return seed * 7 + sum.digest();
    return seed + 1;
}
