//! The rig itself: what the other tests rely on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;
use testkit::rig::{CanvasConfig, Config, Contents, Gpu, Usage, Via, load};

fn unwatched() -> Gpu {
    Gpu::new(load(), &Config::default())
}

#[test]
fn a_synchronization_hazard_fails_the_test() {
    let gpu = unwatched();
    let validated = gpu.is_validated();
    let spinner = gpu.spinner();
    gpu.record(|cmd| {
        // SAFETY: the command buffer is recording, and is never submitted.
        unsafe {
            gpu.device
                .cmd_fill_buffer(cmd, spinner.output.handle, 0, 4, 1);
            gpu.device
                .cmd_fill_buffer(cmd, spinner.output.handle, 0, 4, 2);
        }
    });
    assert_eq!(
        catch_unwind(AssertUnwindSafe(|| drop(gpu))).is_err(),
        validated
    );
}

#[test]
fn an_object_left_at_teardown_fails_the_test() {
    let gpu = unwatched();
    let validated = gpu.is_validated();
    // SAFETY: the device is alive.
    unsafe { gpu.device.create_fence(&Default::default(), None) }.unwrap();
    assert_eq!(
        catch_unwind(AssertUnwindSafe(|| drop(gpu))).is_err(),
        validated
    );
}

#[test]
fn work_is_valid_on_every_queue_and_version() {
    for config in [Config::default(), Config::bare(vk::API_VERSION_1_0)] {
        let gpu = Gpu::new(load(), &config);
        for &queue in &gpu.queues {
            let cmd = gpu.record_for(queue, Usage::Simultaneous, |cmd| {
                gpu.work(cmd);
                gpu.work(cmd);
            });
            for via in Via::ALL
                .into_iter()
                .filter(|&via| config.sync2 || via == Via::Submit)
            {
                gpu.to(queue).via(via).batches(&[&[cmd, cmd], &[cmd]]);
            }
        }
        gpu.wait_idle();
        assert_eq!(gpu.take_messages(), [""; 0]);
    }
}

#[test]
fn a_spinner_computes_its_rounds() {
    let gpu = unwatched();
    let spinner = gpu.spinner();
    gpu.run(&[gpu.record(|cmd| spinner.spin(cmd, 2, 100))]);
    let expected = (0..100).fold(1_u32, |state, _| {
        (state ^ (state >> 15))
            .wrapping_mul(747_796_405)
            .wrapping_add(2_891_336_453)
    });
    assert_eq!(gpu.read(spinner.output)[0], expected);
}

#[test]
fn every_kind_of_canvas_is_drawn_to() {
    let gpu = unwatched();
    for kind in [CanvasConfig::dynamic(), CanvasConfig::legacy(1)] {
        for views in [1, 3] {
            let canvas = gpu.canvas(kind.views(views));
            let secondary = canvas.record_secondary(0, Usage::OneTime, |cmd| canvas.draw(cmd));
            gpu.run(&[gpu.record(|cmd| {
                canvas.pass(cmd, || canvas.draw(cmd));
                canvas.begin(cmd, Contents::Secondaries);
                gpu.execute(cmd, &[secondary]);
                canvas.end(cmd);
            })]);
            let pixels = canvas.pixels();
            assert_eq!(pixels.len(), 256 * views as usize);
            // Lavapipe 22.3 draws the first view alone.
            assert!(pixels[..256].iter().all(|pixel| pixel >> 16 == 0xffff));
        }
    }
}
