//! Writes the butterflies and passes of one FFT as OpenCL C. They use the macros of `kernels/compute/fft.cl`.

use std::f64::consts::TAU;

use super::fft::FftShape;

/// The source of the function `transform` for a shape, after the butterflies and twiddles that it calls.
pub(super) fn transform(shape: &FftShape) -> String {
    let mut radices = Vec::new();
    let mut passes = Vec::new();
    let mut done = 1;
    while done < shape.length {
        let radix = shape.points.min(shape.length / done);
        let count = shape.points / radix;
        if done > 1 {
            passes.push(format!("exchange(values, space, {});", done / shape.points));
        }
        for butterfly in 0..count {
            if done > 1 {
                let phase = format!("TWIDDLE_PHASE({butterfly}, {done}, {radix})");
                passes.push(format!("twiddle_{radix}(values + {butterfly}, {count}, {phase});"));
            }
            passes.push(format!("butterfly_{radix}(values + {butterfly}, {count});"));
        }
        radices.push(radix);
        done *= radix;
    }
    let mut twiddled = radices[1..].to_vec();
    twiddled.dedup();
    radices.dedup();
    let whole = function("transform(float2 *values, __local Exchanged *space)", &passes);
    let functions =
        radices.into_iter().map(butterfly).chain(twiddled.into_iter().map(twiddle)).chain([whole]);
    functions.collect::<Vec<_>>().join("\n")
}

/// The source of the butterflies and twiddles of these radices, and of a macro that names them all.
pub(super) fn butterflies(radices: &[usize]) -> String {
    let calls: Vec<String> = radices.iter().map(|radix| format!("action({radix})")).collect();
    let functions: String = radices.iter().map(|&radix| butterfly(radix) + &twiddle(radix)).collect();
    format!("#define EACH_RADIX(action) {}\n{functions}", calls.join(" "))
}

fn function(signature: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    format!("INLINE void {signature} {{\n{body}}}\n")
}

/// A function that multiplies value q by the qth power of a phasor. Each power is computed directly from
/// its phase, or is the product of two that are, so errors do not build up.
fn twiddle(radix: usize) -> String {
    let is_direct = |power: &usize| *power < 4 || power.is_multiple_of(4);
    let direct = (1..radix)
        .filter(is_direct)
        .map(|power| format!("const float2 phasor_{power} = phasor({power} * phase);"));
    let products = (1..radix).map(|power| {
        let factor = if is_direct(&power) {
            format!("phasor_{power}")
        } else {
            format!("multiply(phasor_{}, phasor_{})", power - power % 4, power % 4)
        };
        format!("values[{power} * stride] = multiply(values[{power} * stride], {factor});")
    });
    let signature = format!("twiddle_{radix}(float2 *values, const uint stride, const uint phase)");
    function(&signature, &direct.chain(products).collect::<Vec<_>>())
}

/// A function that transforms `radix` values in straight-line code, by decimation in time.
fn butterfly(radix: usize) -> String {
    let mut lines = Vec::new();
    let outputs = decimate(0, 1, radix, &mut lines);
    for (bin, output) in outputs.iter().enumerate() {
        lines.push(format!("values[{bin} * stride] = {output};"));
    }
    function(&format!("butterfly_{radix}(float2 *values, const uint stride)"), &lines)
}

/// Adds the lines that transform `count` inputs, `step` apart from `first` on. Returns the outputs' names.
fn decimate(first: usize, step: usize, count: usize, lines: &mut Vec<String>) -> Vec<String> {
    if count == 1 {
        return vec![format!("values[{first} * stride]")];
    }
    if !count.is_multiple_of(2) {
        return sum_directly(first, step, count, lines);
    }
    let evens = decimate(first, 2 * step, count / 2, lines);
    let odds = decimate(first + step, 2 * step, count / 2, lines);
    let names: Vec<String> = (0..count).map(|bin| format!("of{count}_from{first}_bin{bin}")).collect();
    for (bin, (even, odd)) in evens.iter().zip(&odds).enumerate() {
        let twiddled_odd = if bin == 0 {
            odd.clone()
        } else if 4 * bin == count {
            format!("times_i({odd})")
        } else {
            // With the twiddle written as cos × (1 + i tan), both products fuse with an addition.
            let (sin, cos) = libm::sincos(TAU * bin as f64 / count as f64);
            let unscaled = format!("{}_unscaled", names[bin]);
            lines.push(format!(
                "const float2 {unscaled} = {odd} + {:?}f * times_i({odd});",
                (sin / cos) as f32
            ));
            format!("{:?}f * {unscaled}", cos as f32)
        };
        lines.push(format!("const float2 {} = {even} + {twiddled_odd};", names[bin]));
        lines.push(format!("const float2 {} = {even} - {twiddled_odd};", names[bin + count / 2]));
    }
    names
}

/// The same for an odd count. Inputs n and count − n share their products, and so do such outputs.
fn sum_directly(first: usize, step: usize, count: usize, lines: &mut Vec<String>) -> Vec<String> {
    let input = |at: usize| format!("values[{} * stride]", first + at * step);
    let names: Vec<String> = (0..count).map(|bin| format!("of{count}_from{first}_bin{bin}")).collect();
    for bin in 0..=count / 2 {
        let mut even = input(0);
        let mut odd = "(float2)0".to_owned();
        for at in 1..=count / 2 {
            let (sin, cos) = libm::sincos(TAU * (bin * at) as f64 / count as f64);
            even += &format!(" + {:?}f * ({} + {})", cos as f32, input(at), input(count - at));
            odd += &format!(" + {:?}f * ({} - {})", sin as f32, input(at), input(count - at));
        }
        if bin == 0 {
            lines.push(format!("const float2 {} = {even};", names[0]));
        } else {
            lines.push(format!("const float2 {} = {even} + times_i({odd});", names[bin]));
            lines.push(format!("const float2 {} = {even} - times_i({odd});", names[count - bin]));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_two_pass_transform_reads_as_expected() {
        let shape = FftShape { length: 32, points: 8, batch: 1, interleaved: false, split_exchange: false };
        insta::assert_snapshot!(transform(&shape));
    }
}
