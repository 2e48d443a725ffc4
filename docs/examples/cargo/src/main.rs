use mtlc_runtime::{Device, ElementType, Error, Grid, Program, RunOptions, Value};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

fn array(numbers: [f32; 4]) -> Result<Value, Error> {
    Value::new(ElementType::F32, vec![4], numbers.map(f32::to_le_bytes).concat())
}

fn main() -> Result<(), Error> {
    let weights = kernels::WEIGHTS.map(Into::into);
    let program = Program::from_memory(kernels::EXECUTABLE, Some(kernels::MANIFEST), weights)?;
    let module = Device::open("auto")?.load(program);

    let mut arguments = [array([1.0, 2.0, 3.0, 4.0])?, array([0.0; 4])?];
    module.dispatch("amplify", &mut arguments, Grid::Threads([4, 1, 1]), &RunOptions::default())?;
    let louder = arguments[1].bytes().as_chunks().0.iter().copied().map(f32::from_le_bytes);
    println!("{:?}", louder.collect::<Vec<_>>());
    Ok(())
}
