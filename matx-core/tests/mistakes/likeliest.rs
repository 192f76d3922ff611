use matx::prelude::*;

type Floats = Tensor<f32, 2>;

fn mixed_types(x: &Floats, bytes: &Tensor<u8, 2>) -> matx::Result<Floats> {
    (x * bytes).to_tensor()
}

fn whole_number_beside_floats(x: &Floats) -> matx::Result<Floats> {
    (x * 2).to_tensor()
}

fn tensor_not_borrowed(x: Floats, y: Floats) -> matx::Result<Floats> {
    (&x + y).to_tensor()
}

fn no_question_mark(x: &Floats) -> matx::Result<Floats> {
    (x + x.flip(0)).to_tensor()
}

fn item_of_many(x: &Floats) -> matx::Result<f32> {
    x.sum().axis(0).item()
}

fn destination_of_another_type(x: &Floats, out: &mut Tensor<u8, 2>) -> matx::Result<()> {
    out.assign(x - x.mean()).run()
}

fn float_function_of_integers(bytes: &Tensor<u8, 2>) -> matx::Result<Vec<u8>> {
    bytes.sqrt().to_vec()
}

fn closure_with_too_few_arguments(x: &Floats) -> matx::Result<Floats> {
    apply!(|a| a, x, x).to_tensor()
}

fn axis_in_the_call(x: &Floats) -> matx::Result<Vec<f32>> {
    x.sum(0).to_vec()
}

fn destination_among_the_operands(mut x: Floats) -> matx::Result<()> {
    x.assign(&x - x.mean()).run()
}

fn main() {}
