/* A robot on Cyclone's C API and idlc's types. It publishes a known status, and prints what it is sent. */
#include <stdio.h>

#include "dds/dds.h"
#include "robot.h"

int main(void) {
  dds_entity_t participant = dds_create_participant(0, NULL, NULL);
  dds_qos_t *qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_MSECS(100));
  dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, 1000);
#define TOPIC(type, name) dds_create_topic(participant, &type##_desc, name, NULL, NULL)
  dds_entity_t writer = dds_create_writer(participant, TOPIC(RobotStatus_StatusData, "Robot_Status_Topic"), NULL, NULL);
  dds_entity_t modes = dds_create_reader(participant, TOPIC(RobotSetMode_SetMode, "Control_Mode_Topic"), qos, NULL);
  dds_qset_deadline(qos, DDS_MSECS(2));
  dds_entity_t commands = dds_create_reader(participant, TOPIC(RobotControlCmd_ControlCmd, "Any_Name"), qos, NULL);

  RobotStatus_MotorState motors[24];
  for (int id = 0; id < 24; id++) motors[id] = (RobotStatus_MotorState){id / 8.0, -id, id * 2, id, 1, 30 + id};
  RobotStatus_StatusData status = {
      .imudata = {.ori = {0, 0, 0.6, 0.8}, .angular_vel = {1, 2, 3}, .linear_acc = {4, 5, 6}},
      .joydata = {.axes = {0.5, -0.5}, .button[13] = 1},
      .workmode = 2,
      .motorstatearray.motorstates = {._maximum = 24, ._length = 24, ._buffer = motors},
  };
  RobotControlCmd_ControlCmd command;
  RobotSetMode_SetMode mode;
  dds_sample_info_t info;
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int tick = 0; tick < 30000; tick++) {
    status.motorstatearray.timestamp = dds_time() / 1000;
    dds_write(writer, &status);
    while (dds_take(modes, (void *[]){&mode}, &info, 1, 1) > 0)
      if (info.valid_data) printf("{\"set_mode\": %d}\n", mode.mode);
    while (dds_take(commands, (void *[]){&command}, &info, 1, 1) > 0)
      if (info.valid_data)
        printf("{\"yaw\": %g, \"x\": %g, \"action\": %d}\n", command.axes[0], command.axes[1], command.action);
    dds_sleepfor(DDS_MSECS(2));
  }
}
